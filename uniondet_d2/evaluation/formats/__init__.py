"""The file formats of detections. A reader yields `Triplets` chunk by chunk, with continuous XYXY boxes.

- recognition.py: which format a file has.
- jsonl.py: this project's JSON Lines.
- ppdm.py: the predictions of PPDM, QPIC and their successors, of which cdn.py unpacks CDN's.
- vcoco_pickle.py: the input of V-COCO's official script.
- matlab_cache.py: the input of HICO-DET's official program, which mat_file.py encodes.
"""
