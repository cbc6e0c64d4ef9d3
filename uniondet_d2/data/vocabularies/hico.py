"""Facts about HICO-DET (Chao et al., WACV 2018) that not every annotation file states."""

from ...structures import Role, Vocabulary, name_key
from ...structures.coco import COCO_OBJECTS

# The 600 classes in their official order, in which those of one object lie together.
_VERBS_BY_OBJECT = """
airplane: board direct exit fly inspect load ride sit_on wash no_interaction;
bicycle: carry hold inspect jump hop_on park push repair ride sit_on straddle walk wash no_interaction;
bird: chase feed hold pet release watch no_interaction;
boat: board drive exit inspect jump launch repair ride row sail sit_on stand_on tie wash no_interaction;
bottle: carry drink_with hold inspect lick open pour no_interaction;
bus: board direct drive exit inspect load ride sit_on wash wave no_interaction;
car: board direct drive hose inspect jump load park ride wash no_interaction;
cat: dry feed hold hug kiss pet scratch wash chase no_interaction;
chair: carry hold lie_on sit_on stand_on no_interaction;
couch: carry lie_on sit_on no_interaction;
cow: feed herd hold hug kiss lasso milk pet ride walk no_interaction;
dining_table: clean eat_at sit_at no_interaction;
dog: carry dry feed groom hold hose hug inspect kiss pet run scratch straddle train walk wash chase no_interaction;
horse: feed groom hold hug jump kiss load hop_on pet race ride run straddle train walk wash no_interaction;
motorcycle: hold inspect jump hop_on park push race ride sit_on straddle turn walk wash no_interaction;
person: carry greet hold hug kiss stab tag teach lick no_interaction;
potted_plant: carry hold hose no_interaction;
sheep: carry feed herd hold hug kiss pet ride shear walk wash no_interaction;
train: board drive exit load ride sit_on wash no_interaction;
tv: control repair watch no_interaction;
apple: buy cut eat hold inspect peel pick smell wash no_interaction;
backpack: carry hold inspect open wear no_interaction;
banana: buy carry cut eat hold inspect peel pick smell no_interaction;
baseball_bat: break carry hold sign swing throw wield no_interaction;
baseball_glove: hold wear no_interaction;
bear: feed hunt watch no_interaction;
bed: clean lie_on sit_on no_interaction;
bench: inspect lie_on sit_on no_interaction;
book: carry hold open read no_interaction;
bowl: hold stir wash lick no_interaction;
broccoli: cut eat hold smell stir wash no_interaction;
cake: blow carry cut eat hold light make pick_up no_interaction;
carrot: carry cook cut eat hold peel smell stir wash no_interaction;
cell_phone: carry hold read repair talk_on text_on no_interaction;
clock: check hold repair set no_interaction;
cup: carry drink_with hold inspect pour sip smell fill wash no_interaction;
donut: buy carry eat hold make pick_up smell no_interaction;
elephant: feed hold hose hug kiss hop_on pet ride walk wash watch no_interaction;
fire_hydrant: hug inspect open paint no_interaction;
fork: hold lift stick lick wash no_interaction;
frisbee: block catch hold spin throw no_interaction;
giraffe: feed kiss pet ride watch no_interaction;
hair_drier: hold operate repair no_interaction;
handbag: carry hold inspect no_interaction;
hot_dog: carry cook cut eat hold make no_interaction;
keyboard: carry clean hold type_on no_interaction;
kite: assemble carry fly hold inspect launch pull no_interaction;
knife: cut_with hold stick wash wield lick no_interaction;
laptop: hold open read repair type_on no_interaction;
microwave: clean open operate no_interaction;
mouse: control hold repair no_interaction;
orange: buy cut eat hold inspect peel pick squeeze wash no_interaction;
oven: clean hold inspect open repair operate no_interaction;
parking_meter: check pay repair no_interaction;
pizza: buy carry cook cut eat hold make pick_up slide smell no_interaction;
refrigerator: clean hold move open no_interaction;
remote: hold point swing no_interaction;
sandwich: carry cook cut eat hold make no_interaction;
scissors: cut_with hold open no_interaction;
sink: clean repair wash no_interaction;
skateboard: carry flip grind hold jump pick_up ride sit_on stand_on no_interaction;
skis: adjust carry hold inspect jump pick_up repair ride stand_on wear no_interaction;
snowboard: adjust carry grind hold jump ride stand_on wear no_interaction;
spoon: hold lick wash sip no_interaction;
sports_ball: block carry catch dribble hit hold inspect kick pick_up serve sign spin throw no_interaction;
stop_sign: hold stand_under stop_at no_interaction;
suitcase: carry drag hold hug load open pack pick_up zip no_interaction;
surfboard: carry drag hold inspect jump lie_on load ride stand_on sit_on wash no_interaction;
teddy_bear: carry hold hug kiss no_interaction;
tennis_racket: carry hold inspect swing no_interaction;
tie: adjust cut hold inspect pull tie wear no_interaction;
toaster: hold operate repair no_interaction;
toilet: clean flush open repair sit_on stand_on wash no_interaction;
toothbrush: brush_with hold wash no_interaction;
traffic_light: install repair stand_under stop_at no_interaction;
truck: direct drive inspect load repair ride sit_on wash no_interaction;
umbrella: carry hold lose open repair set stand_under no_interaction;
vase: hold make paint no_interaction;
wine_glass: fill hold sip toast lick wash no_interaction;
zebra: feed hold pet watch no_interaction;
"""

# Official class ids, from 1.
_RARE_IDS = """
9 23 28 45 51 56 63 64 67 71 77 78 81 84 85 91 100 101 105 108 113 128 136 137 150 159 166 167 169 173 180 182 185
189 190 193 196 199 206 207 215 217 223 228 230 239 240 255 256 258 261 262 263 275 280 281 282 287 290 293 304 312
316 318 326 329 334 335 346 351 352 355 359 365 380 382 390 391 392 396 398 399 400 402 403 404 405 406 408 411 417
419 427 428 430 432 437 440 441 450 452 464 470 475 483 486 499 500 505 510 515 518 521 523 527 532 536 540 547 548
549 550 551 552 553 556 557 561 579 581 582 587 593 594 596 597 598 600
"""

# The numbers in the photos' names.
_TEST_NUMBERS_WITHOUT_PAIRS = """
154 166 222 375 411 674 716 796 1118 1408 1495 1507 1619 1649 1713 1819 1853 1866 1872 2050 2106 2154 2228 2303 2316
2413 2417 2567 2607 2615 3013 3040 3122 3204 3247 3270 3297 3719 3775 3867 3894 3901 4112 4115 4317 4376 4412 4452
4586 4643 4670 4755 4793 4902 4905 4990 5139 5259 5293 5459 5675 5910 5923 5939 5969 6012 6140 6301 6607 6743 6747
6754 6768 6815 7041 7047 7219 7448 7554 7715 7902 7925 7981 8123 8147 8179 8384 8431 8512 8533 8534 8726 9083 9201
9328 9329 9336 9342 9364 9376 9379 9460 9461 9471 9519 9520 9521 9531 9609 9716 9717 9718
"""


def _parse_classes() -> tuple[tuple[str, str], ...]:
    classes = []
    for entry in _VERBS_BY_OBJECT.split(";"):
        object_name, _, verbs = entry.partition(":")
        for verb in verbs.split():
            classes.append((verb, object_name.strip()))
    return tuple(classes)


HICO_CLASSES = _parse_classes()
"""The 600 classes, each a verb and an object. A class's official id is its position plus 1."""

HICO_RARE = frozenset(int(class_id) - 1 for class_id in _RARE_IDS.split())
"""The positions in `HICO_CLASSES` of the 138 classes with fewer than 10 training pairs."""

HICO_TEST_SIZE = 9658
"""The photos in the test split, including those without pairs."""

HICO_TEST_WITHOUT_PAIRS = tuple(
    f"HICO_test2015_{int(number):08d}.jpg" for number in _TEST_NUMBERS_WITHOUT_PAIRS.split()
)
"""The names of the 112 test photos that have no labelled pair."""


def _build_vocabulary() -> Vocabulary:
    objects = tuple(name_key(name) for name in COCO_OBJECTS)  # HICO-DET spells COCO's names with underscores.
    verbs = tuple(sorted({verb for verb, _ in HICO_CLASSES}))
    classes = set(HICO_CLASSES)
    roles = []
    for verb in verbs:
        objects_of_verb = tuple(name for name in objects if (verb, name) in classes)
        roles.append(Role(verb, objects=objects_of_verb))
    return Vocabulary(objects, verbs, tuple(roles))


HICO_VOCABULARY = _build_vocabulary()
"""COCO's 80 objects in COCO's order, and the 117 verbs in alphabetical order, each with one unnamed role."""
