import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { apiFetch } from "@/api/client";
import { Button } from "@/components/Button";
import { saveFile } from "@/lib/download";
import { withParams } from "@/lib/paths";

interface Props {
  route: string;
  params: Record<string, string | null | undefined>;
  fileName: string;
}

/** A plain link would not carry the caller's token. */
export function DownloadButton({ route, params, fileName }: Props) {
  const download = useMutation({
    async mutationFn() {
      const response = await apiFetch(withParams(route, params));
      saveFile(fileName, await response.blob());
    },
  });
  return (
    <>
      <Button icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
        Export CSV
      </Button>
      {download.error && (
        <span role="alert" className="text-bad">
          {download.error.message}
        </span>
      )}
    </>
  );
}
