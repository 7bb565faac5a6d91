db_size  = 3
web_size = 8
