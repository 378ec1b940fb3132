"""`verify`: recomputing a published site's numbers and pages from the data that it publishes."""
