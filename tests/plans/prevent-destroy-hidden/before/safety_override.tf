resource "random_pet" "overridden" {
  lifecycle {
    prevent_destroy = true
  }
}
