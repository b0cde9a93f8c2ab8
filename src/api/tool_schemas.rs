//! The team operations as the function schemas of hosted models.
