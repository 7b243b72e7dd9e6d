variable "address" {
  type = string
}

variable "port" {
  type    = number
  default = 22
}

variable "key_file" {
  type = string
}

# Stands for your cloud's builder: it uses a machine that is running already, and saves no image.
source "null" "base" {
  ssh_host             = var.address
  ssh_port             = var.port
  ssh_username         = "root"
  ssh_private_key_file = var.key_file
}

build {
  sources = ["source.null.base"]

  provisioner "shell-local" {
    env = {
      LOGIN    = "${build.User}@[${build.Host}]:${build.Port}"
      KEY_FILE = var.key_file
      TREE     = path.root
    }

    # Each build has a new host key, and --wipe keeps brine's helper out of the image.
    command = <<-END
      brine -c "$TREE" --host "image=$LOGIN" --priv "$KEY_FILE" --sudo --no-host-keys --wipe image state.apply
    END
  }
}
