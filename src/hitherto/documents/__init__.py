"""Documents: named texts that the caller keeps and can replace, such as help articles and runbooks."""
