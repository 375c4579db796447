import { splitName } from "./names";

/** A full name with its last part, which people know it by, set apart. */
export function AssetName({ name }: { name: string }) {
  const [prefix, last] = splitName(name);
  return (
    <bdi>
      <span className="font-normal text-faint">{prefix}</span>
      <wbr />
      {last}
    </bdi>
  );
}
