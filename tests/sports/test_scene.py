from uniondet_d2.sports.scene import SceneReader


def test_a_crowd_is_cut_down_to_the_prominent(detections, paint):
    detections += [("person", 0.9, [x, 0, x + 60, 130]) for x in range(20)] + [("person", 0.99, [0, 0, 9, 20])]
    boxes = SceneReader()(paint()).player_boxes
    assert (len(boxes), boxes[0].tolist()) == (6, [25, 10, 95, 150])
    assert len(SceneReader(max_players=50)(paint()).player_boxes) == 21
