"""The training of the ranker and the judge. README.md in this folder is their model card."""
