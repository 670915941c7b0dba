"""A feature vector a person, by which other cameras find them again (Luo et al., 2019; Yrjänäinen, 2020)."""
