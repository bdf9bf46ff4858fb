// The functions that Kyverno adds to CEL, as far as they need nothing but their arguments.

import { type ImageReference, parseImage } from '../../../kubernetes/image.ts';
import { step } from '../../cel/meter.ts';
import { Boxed, Bytes, Failure, type Value } from '../../cel/values.ts';

export function encode({ value }: Bytes): string {
  step(value.length);
  return btoa(value);
}

export function decode(text: string): Value {
  step(text.length);
  try {
    return new Bytes(atob(text));
  } catch {
    return new Failure('illegal base64 data');
  }
}

export function parseServiceAccount(username: string): Value {
  const [, Namespace = '', Name = ''] = /^system:serviceaccount:([^:]*):(.*)/s.exec(username) ?? [];
  return { Namespace, Name };
}

class Image extends Boxed<ImageReference> {
  readonly type = 'kyverno.image';
}

export function image(text: string): Value {
  step(500);
  const reference = parseImage(text);
  return reference ? new Image(reference) : new Failure('could not parse reference', text);
}

export const isImage = (text: string): boolean => image(text) instanceof Image;
export const registry = ({ value }: Image): string => value.registry.replace(/^docker\.io$/, 'index.docker.io');
export const repository = ({ value }: Image): string => value.repository;
export const digest = ({ value }: Image): string => value.digest ?? '';
export const containsDigest = ({ value }: Image): boolean => value.digest !== undefined;
export const identifier = ({ value }: Image): string => value.digest ?? value.tag ?? 'latest';
export const tag = ({ value }: Image): string => (value.digest ? '' : (value.tag ?? 'latest'));
