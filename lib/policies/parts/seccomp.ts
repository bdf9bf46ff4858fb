// Before v1.19, seccomp profiles were chosen by annotation.

export const POD_SECCOMP_ANNOTATION = 'seccomp.security.alpha.kubernetes.io/pod';

export function seccompAnnotationOf(containerName: string): string {
  return `container.seccomp.security.alpha.kubernetes.io/${containerName}`;
}
