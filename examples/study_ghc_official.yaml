# The Gab Hate Corpus's official split, with every run also scored on two other corpora. See docs/results.md.
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  label: {any_of: [hd, cv]}
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0), https://osf.io/edua3
tests:
  stormfront:
    path: data/stormfront/stormfront.csv
    map: {noHate: 0, hate: 1, relation: null, idk/skip: null}
    credit: Stormfront, by de Gibert et al. 2018 and their annotators (CC BY-SA 3.0 ES)
  hatecheck:
    path: data/hatecheck/test_suite_cases.csv
    text: test_case
    label: label_gold
    map: {non-hateful: 0, hateful: 1}
    credit: HateCheck, by Röttger et al. 2021 and their annotators (CC BY 4.0)
terms: terms.txt
grid:
  model:
    - {name: linear, label: words}
    - {name: linear, label: characters+minilm, features: [characters, &minilm sentence-transformers/all-MiniLM-L6-v2]}
    - {name: linear, label: mpnet, features: &mpnet sentence-transformers/all-mpnet-base-v2}
    - {name: linear, label: characters+minilm+mpnet, features: [characters, *minilm, *mpnet]}
  c: [0.25, 1, 4]
threshold: fitted
