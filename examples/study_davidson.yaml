# Davidson's tweets with default settings and no balancing. See docs/results.md.
data: {preset: davidson}
split: {validation: 0.1}
grid:
  model:
    - linear
    - cnn
    - bilstm_attention
    - {name: sentence-transformers/all-MiniLM-L6-v2, label: minilm, resources: {cpus: 2}}
seeds: 3
metric: mcc
