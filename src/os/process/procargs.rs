//! Reads what macOS's `KERN_PROCARGS2` gives: the number of arguments, then as strings that end
//! in a zero the program's path, the arguments and the environment. Zeroes pad the path.

#[derive(Debug, Default, PartialEq)]
pub struct Strings {
    pub arguments: Vec<String>,
    /// As `NAME=value`.
    pub environment: Vec<String>,
}

pub fn parse(bytes: &[u8]) -> Option<Strings> {
    let (count, rest) = bytes.split_first_chunk()?;
    let is_empty = |string: &&[u8]| string.is_empty();
    let text = |string| String::from_utf8_lossy(string).into_owned();
    let mut strings = rest.split(|&byte| byte == 0).skip(1).skip_while(is_empty);
    // An empty argument counts, but is left out as on Linux. A program that sets its title
    // leaves many.
    let arguments = strings.by_ref().take(u32::from_ne_bytes(*count) as usize);
    let arguments = arguments.filter(|string| !is_empty(string)).map(text).collect();
    // After more padding come the kernel's own strings, for the loader.
    let environment = strings.skip_while(is_empty).take_while(|string| !is_empty(string));
    Some(Strings { arguments, environment: environment.map(text).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(count: u32, strings: &str) -> Strings {
        parse(&[&count.to_ne_bytes(), strings.as_bytes()].concat()).unwrap()
    }

    #[test]
    fn an_empty_argument_takes_nothing_from_the_environment() {
        let read = read(3, "/bin/tool\0\0\0tool\0\0-v\0KEY=secret\0B=2\0\0\0ptr_munge=\0");
        assert_eq!(read.arguments, ["tool", "-v"]);
        assert_eq!(read.environment, ["KEY=secret", "B=2"]);
    }

    #[test]
    fn a_title_written_over_the_arguments_takes_nothing_from_the_environment() {
        let read = read(3, "/bin/node\0\0\0title\0\0\0\0\0\0\0\0\0\0KEY=secret\0");
        assert_eq!(read.arguments, ["title"]);
        assert_eq!(read.environment, ["KEY=secret"]);
    }
}
