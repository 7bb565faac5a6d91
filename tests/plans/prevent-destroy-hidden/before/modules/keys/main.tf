resource "random_integer" "serial" {
  min = 1
  max = 9

  lifecycle {
    prevent_destroy = true
  }
}
