import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { apiFetch } from "@/api/client";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { ErrorNotice } from "@/components/Notice";
import { useAddress } from "@/lib/address";
import { saveFile } from "@/lib/download";
import { exportPath } from "./filter";

export function ExportButton() {
  const [params] = useAddress();
  const download = useMutation({
    mutationFn: async () =>
      saveFile("assets.csv", await (await apiFetch(exportPath(params))).blob()),
  });
  return (
    <>
      <Button
        icon={Download}
        className="h-9"
        busy={download.isPending}
        refusal={
          params.get("q")
            ? "An export follows the filters alone. Clear the search words first."
            : undefined
        }
        onClick={() => download.mutate()}
      >
        <span className="max-sm:sr-only">Export CSV</span>
      </Button>
      {download.error && (
        <Dialog title="The export failed" onClose={download.reset}>
          <ErrorNotice error={download.error} />
        </Dialog>
      )}
    </>
  );
}
