variable "zones" {
  default = ["a", "b", "c"]
}

resource "random_pet" "zone" {
  for_each = toset(var.zones)
}

resource "random_id" "route" {
  for_each    = random_pet.zone
  byte_length = 4
}

resource "local_file" "route" {
  for_each = random_id.route
  filename = "out/${each.key}.txt"
  content  = each.value.hex
}
