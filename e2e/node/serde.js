// Runs Confluent's serializers and deserializers: one JSON request a line, and one answer for each.
// Every request gets a new client, so that nothing is answered from a cache.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";

import { createFileRegistry, createMutableRegistry, fromBinary, fromJson, toJson } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import confluent from "@confluentinc/schemaregistry";

const { HeaderSchemaIdSerializer, SchemaRegistryClient, SerdeType, VALUE_SCHEMA_ID_HEADER } = confluent;
const SERIALIZERS = {
  AVRO: confluent.AvroSerializer,
  JSON: confluent.JsonSerializer,
  PROTOBUF: confluent.ProtobufSerializer,
};
const DESERIALIZERS = {
  AVRO: confluent.AvroDeserializer,
  JSON: confluent.JsonDeserializer,
  PROTOBUF: confluent.ProtobufDeserializer,
};

const bytes = (base64) => Buffer.from(base64, "base64");

async function write(client, { topic, schema, value, register, latest, inHeader }) {
  const config = { useLatestVersion: latest, schemaIdSerializer: inHeader ? HeaderSchemaIdSerializer : undefined };
  let message = value;
  if (schema.schemaType === "PROTOBUF") {
    const files = createFileRegistry(fromBinary(FileDescriptorSetSchema, bytes(schema.descriptors)));
    config.registry = createMutableRegistry(files);
    config.autoRegisterSchemas = register;
    message = fromJson(files.getMessage(schema.name), value);
  } else {
    // Left alone, these two serializers would guess a schema from the value.
    config.validate = true;
    if (!latest) {
      const subject = `${topic}-value`;
      config.useSchemaId = await (register ? client.register(subject, schema) : client.getId(subject, schema));
    }
  }
  const headers = {};
  const serializer = new SERIALIZERS[schema.schemaType](client, SerdeType.VALUE, config);
  const payload = await serializer.serialize(topic, message, headers);
  return { payload: payload.toString("base64"), header: headers[VALUE_SCHEMA_ID_HEADER]?.toString("base64") };
}

async function read(client, { topic, schemaType, payload, header }) {
  const deserializer = new DESERIALIZERS[schemaType](client, SerdeType.VALUE, { validate: true });
  const headers = header ? { [VALUE_SCHEMA_ID_HEADER]: bytes(header) } : {};
  const message = await deserializer.deserialize(topic, bytes(payload), headers);
  if (schemaType !== "PROTOBUF") {
    return message;
  }
  // Only with the descriptors that the registry gave.
  return toJson(deserializer.fileRegistry.getMessage(message.$typeName), message, { useProtoFieldName: true });
}

async function answer({ action, url, userInfo, ...request }) {
  const client = new SchemaRegistryClient({
    baseURLs: [url],
    basicAuthCredentials: userInfo ? { credentialsSource: "USER_INFO", userInfo } : undefined,
    createAxiosDefaults: { proxy: false, timeout: 60_000 },
    maxRetries: 0,
  });
  try {
    return { result: await { write, read }[action](client, request) };
  } catch (error) {
    return error instanceof confluent.RestError
      ? { refused: { code: error.errorCode, message: error.message } }
      : { failure: error.stack };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}
