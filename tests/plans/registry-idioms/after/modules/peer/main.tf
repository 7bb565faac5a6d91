variable "gateway" {}

resource "random_id" "link" {
  byte_length = 4
  keepers     = merge({ kind = "peer" }, { gateway = base64encode(var.gateway.hex) })
}
