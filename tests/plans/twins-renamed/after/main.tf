resource "random_id" "zulu" {
  byte_length = 8
}

resource "random_id" "yankee" {
  byte_length = 8
}

resource "local_file" "web" {
  filename = "out/web.txt"
  content  = "id ${random_id.zulu.hex}"
}

resource "local_file" "api" {
  filename = "out/api.txt"
  content  = "id ${random_id.yankee.hex}"
}

resource "random_pet" "node_blue" {}
resource "random_pet" "node_green" {}

resource "random_integer" "x" {
  min = 1
  max = 1000
}

resource "random_integer" "y" {
  min = 1
  max = 1000
}
