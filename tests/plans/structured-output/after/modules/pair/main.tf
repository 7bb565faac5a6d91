resource "random_id" "left" {
  byte_length = 5
}

resource "random_id" "right" {
  byte_length = 6
}

output "ids" {
  value = merge({ left = random_id.left.hex }, { right = random_id.right.hex })
}
