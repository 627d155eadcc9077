objective: An example on synthetic data
hypotheses:
  - {model: example/large, ref: example/small, tasks: [sums], metric: acc, direction: better}
