/** Where an S3 store is, from its URL and the AWS_* variables. No message repeats a value that may hold a secret. */

import { StoreError } from "./objects.ts";

export interface S3Settings {
  /** `s3://BUCKET/PREFIX`, for messages. */
  readonly name: string;
  /** The bucket's URL, which ends with "/". */
  readonly bucket: URL;
  /** What stands before every key: empty, or ending with "/". */
  readonly prefix: string;
  readonly region: string;
  readonly credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

/** None of these characters is escaped in a URL or in XML. */
const LOCATION = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:\/(?!\.+(?:\/|$))[\w.-]+)*)\/?$/;

export function s3Settings(location: string, env: NodeJS.ProcessEnv): S3Settings {
  const [, bucket, path] = LOCATION.exec(location) ?? [];
  if (!bucket) {
    throw new StoreError(
      "a store is a folder or s3://BUCKET/PREFIX, with the bucket in lower case and only letters, digits and ._-/ in the prefix",
    );
  }
  const name = `s3://${bucket}${path}`;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN: token } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw new StoreError(`${name} needs the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY`);
  }
  if (/[^!-~]/.test(accessKeyId + (token ?? ""))) {
    throw new StoreError("AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds white space or a character that is not ASCII");
  }
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
  if (!/^[\w-]+$/.test(region)) throw new StoreError("AWS_REGION must be a region's name, such as eu-west-1");
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  return {
    name,
    bucket: endpoint ? bucketAt(endpoint, bucket) : bucketAtAmazon(region, bucket),
    prefix: path && `${path.slice(1)}/`,
    region,
    credentials: { accessKeyId, secretAccessKey, sessionToken: token || undefined },
  };
}

function bucketAt(endpoint: string, bucket: string): URL {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new StoreError("AWS_ENDPOINT_URL must be an http or https URL, with no user, password or query");
  }
  return new URL(`${url.href.replace(/\/+$/, "")}/${bucket}/`);
}

function bucketAtAmazon(region: string, bucket: string): URL {
  const host = `s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  // The wildcard certificate covers one label only.
  return new URL(bucket.includes(".") ? `https://${host}/${bucket}/` : `https://${bucket}.${host}/`);
}
