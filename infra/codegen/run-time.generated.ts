// Written by scripts/generate-run-time.ts. Do not edit.

export interface RunTime {
  'functions/eks': typeof import('../../functions/eks.ts');
  'functions/registries': typeof import('../../functions/registries.ts');
  'functions/secrets': typeof import('../../functions/secrets.ts');
  'lib/admission/preview': typeof import('../../lib/admission/preview.ts');
  'lib/authorization/abac': typeof import('../../lib/authorization/abac.ts');
  'lib/authorization/always': typeof import('../../lib/authorization/always.ts');
  'lib/authorization/chain': typeof import('../../lib/authorization/chain.ts');
  'lib/authorization/deny': typeof import('../../lib/authorization/deny.ts');
  'lib/authorization/node': typeof import('../../lib/authorization/node.ts');
  'lib/authorization/pod-references': typeof import('../../lib/authorization/pod-references.ts');
  'lib/authorization/rbac-index': typeof import('../../lib/authorization/rbac-index.ts');
  'lib/authorization/rbac': typeof import('../../lib/authorization/rbac.ts');
  'lib/authorization/review': typeof import('../../lib/authorization/review.ts');
  'lib/authorization/system': typeof import('../../lib/authorization/system.ts');
  'lib/authorization/webhook': typeof import('../../lib/authorization/webhook.ts');
  'lib/background/scheduled-scan': typeof import('../../lib/background/scheduled-scan.ts');
  'lib/cluster/client': typeof import('../../lib/cluster/client.ts');
  'lib/cluster/live': typeof import('../../lib/cluster/live.ts');
  'lib/cluster/snapshot': typeof import('../../lib/cluster/snapshot.ts');
  'lib/fleet/fleet': typeof import('../../lib/fleet/fleet.ts');
  'lib/http/client': typeof import('../../lib/http/client.ts');
  'lib/images/evidence': typeof import('../../lib/images/evidence.ts');
  'lib/images/live': typeof import('../../lib/images/live.ts');
  'lib/json/json': typeof import('../../lib/json/json.ts');
  'lib/kubernetes/registry/index': typeof import('../../lib/kubernetes/registry/index.ts');
  'lib/languages/native/apply-configuration': typeof import('../../lib/languages/native/apply-configuration.ts');
  'lib/languages/native/faults': typeof import('../../lib/languages/native/faults.ts');
  'lib/languages/native/json-patch': typeof import('../../lib/languages/native/json-patch.ts');
  'lib/languages/native/list-keys': typeof import('../../lib/languages/native/list-keys.ts');
  'lib/languages/native/mutating': typeof import('../../lib/languages/native/mutating.ts');
  'lib/languages/native/params': typeof import('../../lib/languages/native/params.ts');
  'lib/languages/native/round-trip': typeof import('../../lib/languages/native/round-trip.ts');
  'lib/languages/native/schemas': typeof import('../../lib/languages/native/schemas.ts');
  'lib/languages/native/scope': typeof import('../../lib/languages/native/scope.ts');
  'lib/languages/native/steps': typeof import('../../lib/languages/native/steps.ts');
  'lib/languages/native/to-json': typeof import('../../lib/languages/native/to-json.ts');
  'lib/languages/native/validating': typeof import('../../lib/languages/native/validating.ts');
  'lib/policies/pod-security/baseline': typeof import('../../lib/policies/pod-security/baseline.ts');
  'lib/policies/pod-security/check': typeof import('../../lib/policies/pod-security/check.ts');
  'lib/policies/pod-security/restricted': typeof import('../../lib/policies/pod-security/restricted.ts');
  'lib/policies/pod-security/standard': typeof import('../../lib/policies/pod-security/standard.ts');
  'lib/policies/verify-images': typeof import('../../lib/policies/verify-images.ts');
  'lib/policy/with-images': typeof import('../../lib/policy/with-images.ts');
  'lib/support/remembered': typeof import('../../lib/support/remembered.ts');
}
