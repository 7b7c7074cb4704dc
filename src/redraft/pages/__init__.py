"""`redraft serve`: the stored work in a browser, and the queue of what needs a person."""
