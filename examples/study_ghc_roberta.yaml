# One seed of RoBERTa-base on the Gab Hate Corpus's official split, with no balancing. See docs/results.md.
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  label: {any_of: [hd, cv]}
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0), https://osf.io/edua3
split: {validation: 0.1}
grid:
  model: [FacebookAI/roberta-base]
training: {cpu_precision: bf16}   # leave this out on a processor without bf16
resources: {cpus: 2}
seeds: 1
