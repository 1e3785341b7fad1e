package fitcontext.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.util.JsonFormat;
import fitcontext.v1.Message;
import fitcontext.v1.Policy;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** The suite that all clients share, in each form that a request can take. */
class ConformanceTest {
    private enum Form { TEXT, TREE, MAP, TYPED }

    private static final JsonFormat.Printer PRINTER = JsonFormat.printer().preservingProtoFieldNames();
    private static Program server = Program.server();
    private static final Client CLIENT = Client.builder(server.address()).retries(20).build();

    @AfterAll
    static void stop() {
        CLIENT.close();
        server.close();
    }

    @TestFactory
    List<DynamicTest> cases() throws IOException {
        var tests = new ArrayList<DynamicTest>();
        for (var given : parse(Files.readString(Program.TOP.resolve("clients/conformance/cases.json")))) {
            boolean isTyped = "typed".equals(given.at("/options/format").asText());
            for (var form : isTyped ? List.of(Form.TYPED) : List.of(Form.TEXT, Form.TREE, Form.MAP)) {
                tests.add(dynamicTest(given.get("name").asText() + ", " + form, () -> new Run(given, form).all()));
            }
        }
        return tests;
    }

    private static JsonNode parse(String json) {
        return Json.read(json, JsonNode.class);
    }

    /** Enums are compared less their prefix, and an absent field as null. */
    private static void assertHas(ObjectNode expected, MessageOrBuilder answer, String where) throws IOException {
        String json = PRINTER.alwaysPrintFieldsWithNoPresence().print(answer);
        var actual = (ObjectNode) parse(json.replaceAll("\"(STAGE|ERROR_KIND)_", "\""));
        expected.fieldNames().forEachRemaining(name -> actual.putIfAbsent(name, actual.nullNode()));
        assertEquals(expected, actual.retain(expected.propertyStream().map(Map.Entry::getKey).toList()), where);
    }

    private static final class Run {
        private final JsonNode given;
        private final Form form;
        private final String key;
        private final List<ObjectNode> trees = new ArrayList<>();
        private final List<Map<Object, Object>> maps = new ArrayList<>();
        private final Map<Integer, String> placed = new HashMap<>();

        Run(JsonNode given, Form form) {
            this.given = given;
            this.form = form;
            key = given.get("key").asText();
        }

        void all() throws IOException {
            var options = options();
            var chat = CLIENT.conversation(options.build());
            int number = 0;
            for (var step : given.get("steps")) {
                String where = given.get("name") + " as " + form + ", step " + number++;
                var expected = step.has("expect") ? step.get("expect").<ObjectNode>deepCopy() : null;
                switch (step.get("do").asText()) {
                    case "restart" -> server = server.restarted();
                    case "resume" -> chat = CLIENT.conversation(options().cursor(chat.cursor()).build());
                    case "estimate" -> assertHas(expected, CLIENT.estimate(request(step), options.build()), where);
                    case "classify" -> {
                        var diagnosis = CLIENT.classifyError(step.get("status").asInt(), step.get("text").asText());
                        assertHas(expected, diagnosis, where);
                    }
                    case "fit" -> fit(chat, step, expected, where);
                    default -> throw new AssertionError("unknown step: " + where);
                }
            }
        }

        private void fit(Conversation chat, JsonNode step, ObjectNode expected, String where) throws IOException {
            var request = request(step);
            chat.reportUsage(step.get("usage"));
            if (expected.has("error")) {
                var error = Fixtures.assertRefused(expected.get("error").asText(), () -> chat.fit(request));
                assertEquals(expected.get("details"), parse(Json.write(error.details())), where);
                return;
            }
            var fit = chat.fit(request);
            var view = texts(expected.remove("view"));
            String envelope = expected.remove("envelope").asText();
            if (form == Form.TYPED) {
                assertEquals(typed(view), fit.body(), where);
            } else {
                String body = fit.body() instanceof String text ? text : Json.write(fit.body());
                assertEquals(parse(joined(envelope, view)), parse(body), where);
            }
            assertHas(expected, fit.details(), where);
        }

        private Options.Builder options() throws IOException {
            ObjectNode rest = given.get("options").deepCopy();
            var options = Options.builder(Format.valueOf(rest.remove("format").asText().toUpperCase(Locale.ROOT)))
                    .budget(rest.remove("budget").asInt())
                    .model(rest.remove("model").asText())
                    .tokenizer(rest.remove("tokenizer").asText());
            if (rest.has("preset")) {
                rest.put("preset", "PRESET_" + rest.get("preset").asText().toUpperCase(Locale.ROOT));
            }
            var policy = Policy.newBuilder();
            JsonFormat.parser().merge(rest.toString(), policy);
            return options.policy(policy.build());
        }

        private Request<?> request(JsonNode step) throws IOException {
            var texts = texts(step.get("messages"));
            String envelope = given.get("envelope").asText();
            if (form == Form.TEXT) {
                return Request.of(joined(envelope, texts));
            } else if (form == Form.TYPED) {
                var frame = fitcontext.v1.Conversation.newBuilder();
                JsonFormat.parser().merge(envelope, frame);
                return Request.typed(typed(texts), frame.getToolsList());
            }
            changeInPlace(texts);
            if (form == Form.TREE) {
                var tree = (ObjectNode) parse(envelope);
                tree.putArray(key).addAll(trees.subList(0, texts.size()));
                return Request.of(tree);
            }
            var map = new LinkedHashMap<String, Object>();
            ((Map<?, ?>) Json.read(envelope, Object.class)).forEach((name, value) -> map.put((String) name, value));
            map.put(key, maps.subList(0, texts.size()));
            return Request.of(map);
        }

        private void changeInPlace(List<String> texts) {
            for (int place = 0; place < texts.size(); place++) {
                if (place == trees.size()) {
                    trees.add((ObjectNode) parse("{}"));
                    maps.add(new LinkedHashMap<>());
                }
                String text = texts.get(place);
                if (!text.equals(placed.put(place, text))) {
                    trees.get(place).removeAll().setAll((ObjectNode) parse(text));
                    maps.get(place).clear();
                    maps.get(place).putAll((Map<?, ?>) Json.read(text, Object.class));
                }
            }
        }

        private List<String> texts(JsonNode indexes) {
            return indexes.valueStream().map(index -> given.get("texts").get(index.asInt()).asText()).toList();
        }

        private String joined(String envelope, List<String> texts) {
            return envelope.substring(0, envelope.length() - 1) + ", \"" + key + "\": " + texts + "}";
        }

        private static List<Message> typed(List<String> texts) throws IOException {
            var messages = new ArrayList<Message>();
            for (String text : texts) {
                var message = Message.newBuilder();
                JsonFormat.parser().merge(text, message);
                messages.add(message.build());
            }
            return messages;
        }
    }
}
