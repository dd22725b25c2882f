import java.util.Base64;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.*;
import org.apache.pulsar.client.api.transaction.Transaction;

/** What only Pulsar's Java client can do. Arguments: URL, token or "", then a task and its own. */
public class PulsarJava {
  public static void main(String[] arguments) throws Exception {
    String task = arguments[2];
    ClientBuilder builder = PulsarClient.builder().serviceUrl(arguments[0]);
    if (!arguments[1].isEmpty()) builder.authentication(AuthenticationFactory.token(arguments[1]));
    try (PulsarClient client = builder.enableTransaction(task.equals("transact")).build()) {
      switch (task) {
        case "oddities" -> oddities(client, arguments[3]);
        case "route" -> route(client, arguments[3]);
        case "transact" -> transact(client, arguments[3]);
        default -> throw new IllegalArgumentException(task);
      }
    }
    System.exit(0);
  }

  /** A null, an empty value and a binary key: alone, then in a batch under each compression. */
  static void oddities(PulsarClient client, String topic) throws Exception {
    for (CompressionType compression : CompressionType.values()) {
      try (Producer<byte[]> producer =
          client
              .newProducer()
              .topic(topic)
              .enableBatching(compression != CompressionType.NONE)
              .batchingMaxPublishDelay(1, TimeUnit.MINUTES)
              .compressionType(compression)
              .create()) {
        producer.newMessage().key("null").value(null).sendAsync();
        producer.newMessage().key("").value(new byte[0]).sendAsync();
        byte[] compressible = "x".repeat(10_000).getBytes();
        producer.newMessage().keyBytes(new byte[] {-1, 0}).value(compressible).sendAsync();
        producer.flush();
      }
    }
  }

  /** Sends each message of the topic again, under its key, and prints those with a null value. */
  static void route(PulsarClient client, String topic) throws Exception {
    var messages = new java.util.ArrayList<Message<byte[]>>();
    try (Reader<byte[]> reader =
        client.newReader().topic(topic).startMessageId(MessageId.earliest).create()) {
      while (reader.hasMessageAvailable()) messages.add(reader.readNext());
    }
    try (Producer<byte[]> producer = client.newProducer().topic(topic).create()) {
      for (Message<byte[]> message : messages) {
        TypedMessageBuilder<byte[]> again = producer.newMessage().value(message.getValue());
        if (message.hasBase64EncodedKey()) again.keyBytes(message.getKeyBytes());
        else again.key(message.getKey());
        again.sendAsync();
        if (message.getValue() == null) {
          System.out.println(Base64.getEncoder().encodeToString(message.getKeyBytes()));
        }
      }
      producer.flush();
    }
  }

  /** Commits n of 0 and 2, aborts 1 and 3, and leaves 4 open. */
  static void transact(PulsarClient client, String topic) throws Exception {
    Producer<byte[]> producer =
        client.newProducer().topic(topic).sendTimeout(0, TimeUnit.SECONDS).create();
    for (int n = 0; n < 5; n++) {
      Transaction transaction =
          client.newTransaction().withTransactionTimeout(1, TimeUnit.HOURS).build().get();
      producer.newMessage(transaction).value(("{\"n\":" + n + "}").getBytes()).send();
      if (n < 4) (n % 2 == 0 ? transaction.commit() : transaction.abort()).get();
    }
  }
}
