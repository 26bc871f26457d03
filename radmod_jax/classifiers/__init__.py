"""One folder for each classifier. Each offers an `inference.designs.Design`, and is found by its name."""
