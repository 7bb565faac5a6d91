resource "random_id" "first" {
  byte_length = 8
}

resource "random_id" "second" {
  byte_length = 8
}

resource "local_file" "web" {
  filename = "out/web.txt"
  content  = "id ${random_id.first.hex}"
}

resource "local_file" "api" {
  filename = "out/api.txt"
  content  = "id ${random_id.second.hex}"
}

resource "random_pet" "blue" {}
resource "random_pet" "green" {}

resource "random_integer" "p" {
  min = 1
  max = 1000
}

resource "random_integer" "q" {
  min = 1
  max = 1000
}
