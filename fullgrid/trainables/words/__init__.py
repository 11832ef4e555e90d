"""The networks over word embeddings."""
