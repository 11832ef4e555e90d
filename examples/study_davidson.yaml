# Davidson's tweets, with every run also scored on two other corpora. See docs/results.md.
data: {preset: davidson, path: data/davidson/labeled_data.csv}
tests:
  stormfront:
    path: data/stormfront/stormfront.csv
    map: {noHate: neither, hate: hate_speech, relation: null, idk/skip: null}
    credit: Stormfront, by de Gibert et al. 2018 and their annotators (CC BY-SA 3.0 ES)
  hatecheck:
    path: data/hatecheck/test_suite_cases.csv
    text: test_case
    label: label_gold
    map: {non-hateful: neither, hateful: hate_speech}
    credit: HateCheck, by Röttger et al. 2021 and their annotators (CC BY 4.0)
terms: terms.txt
harmless: neither
grid:
  model:
    - {name: linear, label: words}
    - {name: linear, label: characters+minilm, features: [characters, &minilm sentence-transformers/all-MiniLM-L6-v2]}
    - {name: *minilm, label: minilm fine-tuned, cpu_precision: bf16}  # Without bf16 in the processor, take that out.
seeds: 4
metric: mcc
threshold: fitted
