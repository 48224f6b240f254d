import numpy as np


class Softmax:
    """y = softmax(scale * x), along each row."""

    def inputs(self, task):
        return {"x": task.sample("x", task.shape["M"], task.shape["N"]), "scale": np.float32(0.5)}

    def reference(self, task, inputs):
        powers = np.exp(inputs["x"].astype(np.float64) * inputs["scale"])
        return {"y": powers / powers.sum(axis=1, keepdims=True)}

    def tolerance(self, task, inputs, reference):
        # A few roundings in exp() and the division, and about sqrt(N) in the sum.
        roundings = 16 + np.sqrt(task.shape["N"])
        return {"y": roundings * task.roundoff("y") * reference["y"]}

    def read_bytes(self, task):
        return task.shape["M"] * task.shape["N"] * task.dtypes["x"].itemsize
