"""Running a trained model: `Predictor`, and the resumable job over many files behind `uniondet detect`.

From Python:

- predictor.py: `Predictor`, for one photo, a batch or a stream.
- photo_check.py: refusing an array that is no photo.
- loading.py: loading a model's weights.
- stock_classes.py: what detectron2's `DefaultPredictor` and checkpointer do differently for this project's models.
- scoring.py: scoring a model on a data set.
- overlap.py: running the stages of a stream at the same time, in bounded memory.

The job behind the command:

- detect.py: `detect`, which plans the job, has the processes do it and merges their results. Start here.
- sources.py: the photos, videos or camera to read, and their names.
- output_folder.py: choosing the output folder, and keeping its pictures apart from the inputs.
- workers.py: starting several processes and giving each its share.
- annotator.py: what one process does with its share.
- journal.py: the results so far, from which a killed run resumes. The labeller uses it too.
"""
