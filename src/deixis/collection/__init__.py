"""What indexing and labelling share: encoding many files, on threads or on a cluster."""
