# The four models of Keshari, Malladi and Mittal's CS224N report on Davidson's tweets, each with its own settings.
# The report's word models start from GloVe. To do the same, fetch glove.6B.100d.txt and uncomment `training`.
data:
  preset: davidson
split: {validation: 0.1, test: 0.1, seed: 0}
grid:
  cleaning: [tweet+stem+lemma]
  model:
    - {name: cnn, label: cnn, optimizer: rmsprop, learning_rate: 0.01, batch_size: 128, epochs: 10, max_length: 100,
       vocab_size: 20000}
    - {name: bilstm_attention, label: bilstm_attention, optimizer: adam, batch_size: 128, max_length: 50,
       vocab_size: 50000}
    - {name: google-bert/bert-base-uncased, label: bert, epochs: 10, patience: 2, max_length: 512}
    - {name: FacebookAI/roberta-large, label: roberta-large, learning_rate: 2e-5, epochs: 3, patience: 1}
# training: {embeddings: glove.6B.100d.txt}
seeds: 3
metric: mcc
