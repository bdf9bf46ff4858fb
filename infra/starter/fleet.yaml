apiVersion: pratique/v1
kind: Fleet

clusters:
  # With no credential, this one is open to "pratique serve" on your machine and to nothing else.
  # Add a real one with "pratique cluster add NAME".
  - name: local
    enforcement: deny # audit, warn or deny
    prefilter: true # a write that complies is admitted with no call

# Built-ins to turn on. The policies under policies/ need no entry.
policies:
  - name: created-by
  - name: not-own-name
  - name: pod-security
    params: { level: baseline }
    workloads: true # judge a Deployment too, and not only its Pods
    enforcement: warn

# endpoint:
#   domain: admission.example.com
#   hostedZoneId: Z0123
