resource "random_pet" "asked" {}

resource "terraform_data" "relay" {
  input = random_pet.asked.id
}

resource "random_id" "behind_relay" {
  byte_length = 4
  keepers     = { value = terraform_data.relay.output }
}

resource "terraform_data" "release" {
  input = "1.1"
}

resource "random_id" "build" {
  byte_length = 4
  keepers     = { release = terraform_data.release.output }
}

resource "local_file" "manifest" {
  filename = "out/manifest.json"
  content  = jsonencode({ build = random_id.build.hex })
}

resource "random_integer" "port" {
  min = 1024
  max = 2048
}

resource "local_file" "listen" {
  filename = "out/listen.conf"
  content  = "listen ${random_integer.port.result}"
}

resource "terraform_data" "always" {
  triggers_replace = timestamp()
}
