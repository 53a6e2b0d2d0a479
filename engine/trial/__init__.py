"""From plots to genotypes: spatial correction, heritability and ranking."""
