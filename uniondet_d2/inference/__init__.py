"""Running a trained model: `Predictor`, and the resumable job over many files behind `uniondet detect`."""
