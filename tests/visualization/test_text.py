from uniondet_d2.visualization.text import describe_interactions

LEFT = [0, 0, 10, 20]
RIGHT = [30, 0, 40, 20]


def row(action, score=None, role=None, object_name=None, person=LEFT):
    # Each object gets a box of its own, made from the length of its name.
    box = [len(object_name), 0, 50, 50] if object_name else None
    fields = {"action": action, "role": role, "object": object_name, "score": score, "person_box": person}
    return {"object_box": box} | {key: value for key, value in fields.items() if value is not None}


def test_each_fact_is_stated_once():
    rows = [
        row("hit", 0.99, "agent"),
        row("stand", 0.95, "agent", person=RIGHT),
        row("hit", 0.9, "instr", "tennis_racket"),
        row("hit", 0.8, "obj", "sports ball"),
        row("hit", 0.7, "obj", "sports ball"),
        row("sit", 0.6, "instr", "chair"),
        row("eat", 0.3, "instr"),
        row("eat", 0.5, "agent"),
        row("eat", 0.4, "obj"),
    ]
    assert describe_interactions(rows) == [
        "person 1 -> hit with -> tennis racket  0.90",
        "person 1 -> hit -> sports ball         0.80",
        "person 1 -> sit -> chair               0.60",
        "person 1 -> eat                        0.50",
        "person 2 -> stand                      0.95",
    ]


def test_a_tool_is_not_worded_as_the_thing_acted_on():
    assert describe_interactions([row("cut", role="instr", object_name="knife")]) == ["person 1 -> cut with -> knife"]


def test_ground_truth_and_a_users_own_roles():
    rows = [
        row("give", role="gift", object_name="book"),
        row("give", role="recipient", object_name="person"),
        row("smile"),
    ]
    assert describe_interactions(rows) == [
        "person 1 -> give (gift) -> book",
        "person 1 -> give (recipient) -> person",
        "person 1 -> smile",
    ]


def test_a_flood_of_weak_rows_is_counted_not_listed():
    rows = [
        row("sit", 0.8, "agent"),
        row("sit", 0.01, "instr", "kite"),
        *(row(f"act{index}", 0.1) for index in range(100)),
    ]
    assert describe_interactions(rows) == ["person 1 -> sit  0.80", "and 100 more"]
    assert len(describe_interactions(rows[:4])) == 3
