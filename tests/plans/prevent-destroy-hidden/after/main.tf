resource "random_id" "new" {
  byte_length = 8
}

moved {
  from = random_id.old
  to   = random_id.new
}
