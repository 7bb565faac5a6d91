resource "random_id" "left" {
  byte_length = 4
}

resource "random_id" "right" {
  byte_length = 4
}

output "ids" {
  value = merge({ left = random_id.left.hex }, { right = random_id.right.hex })
}
