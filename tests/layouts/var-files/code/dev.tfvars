db_size  = 1
web_size = 2
