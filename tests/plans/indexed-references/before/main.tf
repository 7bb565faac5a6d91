locals {
  prefixes = { a = "alpha", b = "bravo", c = "charlie" }
  ids      = { for key, pet in random_pet.node : key => pet.id }
}

resource "random_pet" "node" {
  for_each = local.prefixes
  prefix   = each.value
}

resource "terraform_data" "by_key" {
  for_each         = local.prefixes
  triggers_replace = md5(random_pet.node[each.key].id)
}

resource "terraform_data" "by_value" {
  for_each         = random_pet.node
  triggers_replace = each.value.id
}

resource "terraform_data" "by_local" {
  triggers_replace = md5(local.ids["c"])
}

resource "random_id" "disk" {
  count       = 3
  byte_length = count.index == 0 ? 4 : 4
}

resource "terraform_data" "next_disk" {
  count            = 3
  triggers_replace = element(random_id.disk[*].hex, count.index + 1)
}
