from uniondet_d2.data.merge import merge_redrawn

RIDE = 0
HOLD = 1


def merge(people, actions):
    """The merged boxes and pairs, when each person does one action on one bicycle, which is the last box."""
    annotations = [{"bbox": box, "category_id": 0} for box in people]
    annotations.append({"bbox": [0, 0, 10, 10], "category_id": 1})
    rows = [
        {"person": person, "object": len(people), "action": action, "role": action}
        for person, action in enumerate(actions)
    ]
    record = merge_redrawn({"annotations": annotations, "interactions": rows})
    boxes = [annotation["bbox"] for annotation in record["annotations"]]
    pairs = [(row["person"], row["object"]) for row in record["interactions"]]
    return boxes, pairs


def test_one_person_drawn_twice_becomes_the_mean_box_and_stays_apart_from_the_bicycle():
    boxes, pairs = merge([[0, 0, 10, 10], [2, 0, 12, 10]], [RIDE, HOLD])
    assert boxes == [[1, 0, 11, 10], [0, 0, 10, 10]]
    assert pairs == [(0, 1), (0, 1)]


def test_two_riders_of_a_tandem_stay_two_and_each_takes_the_nearer_redrawing():
    boxes, pairs = merge([[0, 0, 10, 10], [2, 0, 12, 10], [2, 0, 12, 12]], [RIDE, RIDE, HOLD])
    assert boxes[:2] == [[0, 0, 10, 10], [2, 0, 12, 11]]
    assert pairs == [(0, 2), (1, 2), (1, 2)]


def test_people_who_overlap_by_less_than_half_stay_two():
    _, pairs = merge([[0, 0, 10, 10], [4, 0, 14, 10]], [RIDE, HOLD])
    assert pairs == [(0, 2), (1, 2)]
