variable "create" {
  default = true
}

resource "random_id" "gateway" {
  count       = var.create ? 1 : 0
  byte_length = 5
}

resource "random_id" "subnet" {
  for_each    = { a = 6, b = 7 }
  byte_length = each.value
}

output "gateway_id" {
  value = element(concat(random_id.gateway.*.hex, [""]), 0)
}

output "gateway" {
  value = random_id.gateway[0]
}

output "subnets" {
  value = zipmap(keys(random_id.subnet), values(random_id.subnet)[*].hex)
}
