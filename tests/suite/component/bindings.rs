//! What `bindgen!` makes of each kind of type, checked against a component's own types.

use super::*;

/// Passes `send` on to the import of that name, and has a resource whose value is its representation.
fn guest() -> String {
    let shapes = r#"(type $mode (flags "read" "type")) (export "mode" (type $m (eq $mode)))
        (type $level (enum "low" "self")) (export "level" (type $l (eq $level)))
        (type $body (variant (case "empty") (case "text" string) (case "sizes" (list u16))))
        (export "body" (type $b (eq $body)))
        (type $letter (record (field "mode" $m) (field "level" (option $l)) (field "body" $b)))
        (export "letter" (type $t (eq $letter)))"#;
    format!(
        r#"(component
        (import "test:post/office@1.0.0" (instance $office {shapes}
            (export "send" (func (param "letter" $t) (result (result string (error $l)))))))
        (alias export $office "letter" (type $letter)) (alias export $office "level" (type $level))
        (core module $libc {ALLOCATOR}) (core instance $libc (instantiate $libc))
        (core func $send (canon lower (func $office "send") {OPTIONS}))
        (type $stamp (resource (rep i32))) (core func $new (canon resource.new $stamp))
        (core module $m (import "" "send" (func $send (param i32 i32 i32 i32 i32 i32 i32)))
            (func (export "send") (param i32 i32 i32 i32 i32 i32) (result i32)
                (call $send (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (i32.const 8))
                (i32.const 8))
            (func (export "value") (param i32) (result i32) (local.get 0)))
        (core instance $m (instantiate $m (with "" (instance (export "send" (func $send))))))
        (func (export "send") (param "store" $letter) (result (result string (error $level)))
            (canon lift (core func $m "send") {OPTIONS}))
        (func $new (param "value" u32) (result (own $stamp)) (canon lift (core func $new)))
        (func $value (param "self" (borrow $stamp)) (result u32) (canon lift (core func $m "value")))
        (component $names (import "t" (type $t (sub resource)))
            (import "new" (func $new (param "value" u32) (result (own $t))))
            (import "value" (func $value (param "self" (borrow $t)) (result u32)))
            (export $s "stamp" (type $t))
            (export "[constructor]stamp" (func $new) (func (param "value" u32) (result (own $s))))
            (export "[method]stamp.value" (func $value) (func (param "self" (borrow $s)) (result u32))))
        (instance (export "test:post/stamps@1.0.0")
            (instantiate $names (with "t" (type $stamp)) (with "new" (func $new)) (with "value" (func $value)))))"#
    )
}

macro_rules! bindings {
    ($($options:tt)*) => {
        updraft::component::bindgen!({
            inline: "package test:post@1.0.0;
                interface office {
                    flags mode { read, %type }
                    enum level { low, self }
                    variant body { empty, text(string), sizes(list<u16>) }
                    record letter { mode: mode, level: option<level>, body: body }
                    send: func(letter: letter) -> result<string, level>;
                }
                interface stamps { resource stamp { constructor(value: u32); value: func() -> u32; } }
                world post {
                    use office.{letter, level};
                    import office;
                    export stamps;
                    export send: func(store: letter) -> result<string, level>;
                }",
            additional_derives: [PartialEq],
            $($options)*
        });
    };
}

mod plain {
    use self::test::post::office::{self, Body, Mode};
    use super::*;

    bindings!();

    impl office::Host for Vec<Letter> {
        fn send(&mut self, letter: Letter) -> Result<String, Level> {
            let answer = letter.level.map_or(Ok(format!("{:?}", letter.body)), Err);
            self.push(letter);
            answer
        }
    }

    #[test]
    fn types_and_resources_cross() {
        let mut linker = linker();
        Post::add_to_linker(&mut linker, |letters: &mut Vec<Letter>| letters).unwrap();
        let (mut store, instance) = instantiate(&linker, Vec::new(), &guest());
        let post = Post::new(&mut store, &instance).unwrap();
        let letters = [
            Letter { mode: Mode::TYPE, level: None, body: Body::Sizes(vec![1, 65535]) },
            Letter {
                mode: Mode::READ | Mode::TYPE,
                level: Some(Level::Self_),
                body: Body::Text("é".into()),
            },
        ];
        let answers = letters.each_ref().map(|letter| post.call_send(&mut store, letter).unwrap());
        assert_eq!(answers, [Ok("Sizes([1, 65535])".into()), Err(Level::Self_)]);
        assert_eq!(store.data(), &letters);

        let stamps = post.test_post_stamps().stamp();
        let stamp = stamps.call_constructor(&mut store, 85).unwrap();
        assert_eq!(stamps.call_value(&mut store, stamp).unwrap(), 85);
        stamp.resource_drop(&mut store).unwrap();
    }

    #[test]
    fn a_renamed_field_does_not_link() {
        let mut linker = linker();
        Post::add_to_linker(&mut linker, |letters: &mut Vec<Letter>| letters).unwrap();
        let component =
            Component::new(linker.engine(), guest().replace(r#"field "mode""#, r#"field "kind""#))
                .unwrap();
        assert!(linker.instantiate_pre(&component).is_err());
    }
}

#[cfg(feature = "async")]
mod waiting {
    use self::test::post::office::{self, Body, Mode};
    use super::*;

    bindings!(imports: { default: async | trappable }, exports: { default: async });

    impl office::Host for () {
        async fn send(&mut self, letter: Letter) -> updraft::Result<Result<String, Level>> {
            tokio::task::yield_now().await;
            if letter.mode == Mode::empty() {
                updraft::bail!("no mode")
            } else {
                Ok(Ok("sent".into()))
            }
        }
    }

    #[test]
    fn a_host_function_waits_and_can_end_the_call() {
        let mut linker = linker();
        Post::add_to_linker(&mut linker, |host| host).unwrap();
        let (component, mut store) =
            (Component::new(linker.engine(), guest()).unwrap(), Store::new(linker.engine(), ()));
        let post = block_on(Post::instantiate_async(&mut store, &component, &linker)).unwrap();
        let mut send = |mode| {
            block_on(post.call_send(&mut store, &Letter { mode, level: None, body: Body::Empty }))
        };
        assert_eq!(send(Mode::all()).unwrap(), Ok("sent".into()));
        assert_eq!(send(Mode::empty()).unwrap_err().to_string(), "no mode");
    }
}
