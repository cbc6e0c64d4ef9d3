from uniondet_d2.data.merge import merge_redrawn

RIDE, HOLD = 0, 1


def merged(people, actions):
    """Everyone acts on one bicycle, which is the last box."""
    boxes = [{"bbox": box, "category_id": 0} for box in people] + [{"bbox": [0, 0, 10, 10], "category_id": 1}]
    rows = [{"person": n, "object": len(people), "action": action, "role": action} for n, action in enumerate(actions)]
    record = merge_redrawn({"annotations": boxes, "interactions": rows})
    return [box["bbox"] for box in record["annotations"]], [(r["person"], r["object"]) for r in record["interactions"]]


def test_one_person_drawn_twice_becomes_the_mean_box_and_stays_apart_from_the_bicycle():
    assert merged([[0, 0, 10, 10], [2, 0, 12, 10]], [RIDE, HOLD]) == (
        [[1, 0, 11, 10], [0, 0, 10, 10]],
        [(0, 1), (0, 1)],
    )


def test_two_riders_of_a_tandem_stay_two_and_each_takes_the_nearer_redrawing():
    boxes, pairs = merged([[0, 0, 10, 10], [2, 0, 12, 10], [2, 0, 12, 12]], [RIDE, RIDE, HOLD])
    assert boxes[:2] == [[0, 0, 10, 10], [2, 0, 12, 11]]
    assert pairs == [(0, 2), (1, 2), (1, 2)]


def test_people_who_overlap_by_less_than_half_stay_two():
    assert merged([[0, 0, 10, 10], [4, 0, 14, 10]], [RIDE, HOLD])[1] == [(0, 2), (1, 2)]
