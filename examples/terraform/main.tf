terraform {
  required_version = ">= 1.4"
}

# In a real configuration these come from your machines, such as aws_instance.web[each.key].public_ip.
variable "hosts" {
  type = map(object({
    address = string
    port    = optional(number, 22)
    user    = optional(string, "root")
    roles   = list(string)
  }))
}

# A resource of its own, so that a failed state taints this and not the machine.
resource "terraform_data" "configured" {
  for_each = var.hosts

  triggers_replace = [
    each.value,
    [for file in fileset(path.module, "{salt,pillar}/**") : filesha256("${path.module}/${file}")],
  ]

  provisioner "local-exec" {
    working_dir = path.module

    # Values go through the environment, where the shell cannot take them for code.
    environment = {
      ID    = each.key
      LOGIN = "${each.value.user}@[${each.value.address}]:${each.value.port}"
      ROLES = jsonencode(each.value.roles)
    }

    command = <<-END
      brine --host "$ID=$LOGIN" --set-grain "roles=$ROLES" --sudo --wait-ssh 5m --accept-new-host-keys \
        --report "reports/$ID.json" --state-output changes -L "$ID" state.apply
    END
  }
}

# For later runs: brine --roster terraform '*' state.apply
output "brine_roster" {
  value = {
    for id, host in var.hosts : id => {
      host   = host.address
      port   = host.port
      user   = host.user
      sudo   = true
      grains = { roles = host.roles }
    }
  }
}
