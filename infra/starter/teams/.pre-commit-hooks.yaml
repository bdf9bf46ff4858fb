- id: pratique-check
  name: Pratique check
  description: Judges Kubernetes manifests, Helm charts and kustomizations by the fleet's policies
  entry: hook.sh
  language: script
  files: \.(ya?ml|json|tpl)$
  # A chart or a kustomization is judged whole, so `args` names the folders.
  pass_filenames: false
